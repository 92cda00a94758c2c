"""The command line. A module imports what is heavy inside its command, so that every other starts fast."""
