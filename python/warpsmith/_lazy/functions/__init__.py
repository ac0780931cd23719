"""NumPy's functions on lazy arrays, a family to a file. Each has NumPy's parameters, types, layouts and errors.

An array parameter may hold anything that NumPy accepts, but at least one holds a lazy array. A function that makes an
array from nothing is given `like`, whose class and device it takes. One that cannot do a call raises `Unsupported`.
"""

from . import creation as creation
from . import joining as joining
from . import methods as methods
from . import products as products
from . import reductions as reductions
from . import scans as scans
from . import selection as selection
from . import sorting as sorting
from . import types as types
from . import views as views
