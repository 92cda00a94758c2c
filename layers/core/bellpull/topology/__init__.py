"""Tables, queues, lanes, functions, triggers, grants and metrics, declared once.

The stack, the local service and the dashboard are all derived from here.
"""

from bellpull.topology.cloudwatch import *
from bellpull.topology.dynamodb import *
from bellpull.topology.lambdas import *
from bellpull.topology.names import *
from bellpull.topology.shape import *
from bellpull.topology.sqs import *
from bellpull.topology.triggers import *
