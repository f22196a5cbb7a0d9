"""The front end that signs and handwriting share."""

from recognizer.frontend.cleaned import Cleaned, join
from recognizer.frontend.front_end import Clock, FrontEnd, Stream
from recognizer.frontend.motion import MotionFinder, Span, busiest

__all__ = ["Cleaned", "Clock", "FrontEnd", "MotionFinder", "Span", "Stream", "busiest", "join"]
