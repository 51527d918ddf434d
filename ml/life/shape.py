SHAPE={}
def fit_shape(part, level): pass
