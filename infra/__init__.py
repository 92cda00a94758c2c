"""The CDK stacks, derived from `bellpull.topology` and a project's configuration."""
