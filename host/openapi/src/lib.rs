//! Turns an OpenAPI document into tools, and their arguments into requests. Nothing here uses the network.
