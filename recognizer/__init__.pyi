from .frontend import Cleaned as Cleaned
from .frontend import FrontEnd as FrontEnd
