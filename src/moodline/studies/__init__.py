"""The two published studies, rerun from the product's own parts: as they were done, and without their leaks."""
