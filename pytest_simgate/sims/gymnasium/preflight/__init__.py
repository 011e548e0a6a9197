"""Is a simulator's plumbing sound? Checks that know no particular robot or task."""
