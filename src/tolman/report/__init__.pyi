from ._finding import Finding as Finding
from ._finding import Verdict as Verdict
