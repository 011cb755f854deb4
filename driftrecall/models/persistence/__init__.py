"""The stored form of a stream, and the migrations from earlier forms."""
