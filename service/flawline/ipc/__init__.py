"""How the line's processes talk to each other: messages, sockets, shared memory and the frame tap."""
