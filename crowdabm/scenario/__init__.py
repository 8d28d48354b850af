"""What a user may set: the schema, its distributions and the named kinds of worker."""
