# One library a folder, each depending only on those above it.
