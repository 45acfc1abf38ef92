"""The `opcua` driver: an OPC UA server."""
