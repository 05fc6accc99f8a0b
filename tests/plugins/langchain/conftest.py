from tests.services.loopback import service  # noqa: F401
