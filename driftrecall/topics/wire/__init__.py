"""What outsiders send and read: decoding, mappings and schemas."""
