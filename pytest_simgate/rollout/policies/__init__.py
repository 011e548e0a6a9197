"""A team's own policy, in process or behind a server, held to a declared contract."""
