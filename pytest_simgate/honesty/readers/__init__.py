"""A team's own footage: LeRobot datasets, and folders of videos or images."""
