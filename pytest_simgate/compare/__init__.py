"""Results that other tools wrote, read into sheets and paired for `simgate compare`."""
