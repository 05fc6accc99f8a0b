"""What the commands' help needs, without the weight of a server."""

LOOPBACK = "127.0.0.1"
VIEW_PORT = 8710
SERVE_PORT = 8720
SERVE_QUEUE = 64
TOKEN_VARIABLE = "DEBATE_TOKEN"
