"""Starting a Ray that stays on this machine. This leans on names that Ray keeps private."""

import os
import socket
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import DEFAULT, patch

from ray._private.node import Node

from debate import UsageError

ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Despite its name, this is what keeps Ray on loopback on every system.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    # Ray would start a worker for each core, which replicas can't use.
    "RAY_enable_worker_prestart": "0",
    "RAY_prestart_worker_first_driver": "0",
    # For a busy machine.
    "RAY_agent_register_timeout_ms": "300000",
    "RAY_gcs_server_port_wait_time_s": "120",
}
# `ray.init` has no settings for these. With the dashboard and statistics off, the API server still
# asks three clouds' metadata addresses which one it is in. The others only slow the start.
LEFT_OUT = ("start_api_server", "start_monitor", "start_log_monitor")
AGENT_PORTS = (
    "metrics_agent_port",
    "metrics_export_port",
    "dashboard_agent_listen_port",
    "runtime_env_agent_port",
)


@contextmanager
def private_start() -> Iterator[dict[str, Any]]:
    """Start Ray's nodes in here, with the settings that it gives."""
    if os.environ.get("RAY_AUTH_MODE", "token").lower() != "token":
        raise UsageError(
            "RAY_AUTH_MODE turns Ray's token off, so any user of this machine could run code as "
            "you. Unset it, or start Ray yourself and give replicas.address."
        )
    start_node = Node.__init__

    def with_ports(node: Node, ray_params: Any, **settings: Any) -> None:
        """A node gives up after 15 s on agents that choose their own, as on a busy machine."""
        with ExitStack() as stack:
            for name in AGENT_PORTS:
                free = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
                setattr(ray_params, name, free.getsockname()[1])
        start_node(node, ray_params, **settings)

    with (
        patch.dict(os.environ, ENVIRONMENT | {"PYTHONPATH": os.pathsep.join(sys.path)}),
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        patch.object(Node, "__init__", with_ports),
        patch.multiple(Node, **dict.fromkeys(LEFT_OUT, DEFAULT)),
    ):
        # Finding a TPU would ask a metadata address too.
        yield {"include_dashboard": False, "resources": {"TPU": 0}}
