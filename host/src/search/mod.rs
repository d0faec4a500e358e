//! Finds tools by what they do, when there are too many to list.
