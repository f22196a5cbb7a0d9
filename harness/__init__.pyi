from .running import Run as Run
from .running import run as run
from .running import simulate as simulate
from .running import train as train
from .running import trials as trials
from .scenario.loading import Scenario as Scenario
from .scenario.loading import load as load
