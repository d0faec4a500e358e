//! The HTTP server of `serve --http`.
