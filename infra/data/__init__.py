"""What outlives the service: tables, signing keys, attached files and failed stream batches."""
