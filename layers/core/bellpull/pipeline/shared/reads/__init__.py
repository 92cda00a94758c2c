"""The parts of a DeliveryContext that only some deliveries need. `contexts.py` puts them together."""

from typing import Literal

Purpose = Literal["decide", "route_accepted", "fan_out", "from_lane", "report"]
"""Who asks for contexts. Some readers can leave a read to a later step, or rely on an earlier one's."""
