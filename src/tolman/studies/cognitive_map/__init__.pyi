from ._study import CognitiveMap as CognitiveMap
