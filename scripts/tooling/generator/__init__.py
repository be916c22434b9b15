"""The checks of `tosa_assay generate`."""
