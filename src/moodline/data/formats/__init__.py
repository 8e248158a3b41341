"""A reader for each file format, all with the interface of `base.Reader`."""
