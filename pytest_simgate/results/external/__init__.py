"""Results that other tools wrote, read into tables and paired for `simgate compare`."""
