"""The Modbus TCP drivers: a server for a PLC that polls, and a client for a remote I/O block."""
