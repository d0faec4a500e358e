//! REST APIs, whose operations go behind the gate.
