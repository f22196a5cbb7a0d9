from .frontend import Cleaned as Cleaned
from .frontend import FrontEnd as FrontEnd
from .writing.language import LanguageModel as LanguageModel
from .signs.wisign.estimators import CoTrainingWiSign as CoTrainingWiSign
from .signs.wisign.estimators import TransferWiSign as TransferWiSign
from .signs.wisign.estimators import WiSign as WiSign
from .signs.sign_recognizer import SignRecognizer as SignRecognizer
from .writing.reader.model import WritingRecognizer as WritingRecognizer
