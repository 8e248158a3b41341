"""The two published studies, rerun from our own parts: as they were done, and without their leaks."""
