"""The live testbed: a capture host with an Intel 5300, and the people in front of it."""
