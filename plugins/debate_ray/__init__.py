"""Replicas of local models on Ray."""

from debate import hookimpl


@hookimpl
def debate_clusters() -> dict[str, str]:
    return {"ray": "debate_ray.cluster:RayCluster"}
