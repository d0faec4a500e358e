//! Changes to files: kept apart while a call runs, applied all or not at all, and taken back.
