"""Stand-ins for DynamoDB, SQS, S3 and Secrets Manager."""
