"""What has an opinion of a record: each concept's base learners, and the short-term memory."""
