"""NumPy's functions on lazy arrays, a family to a file. Each has NumPy's parameters, types, layouts and errors.

An array parameter may hold anything that NumPy accepts, but at least one holds a lazy array. A function that makes an
array from nothing is given `like`, whose class and device it takes. One that cannot do a call raises `Unsupported`.
Each is called through `_core.taped`, and so must depend on nothing but its arguments.
"""

from . import assembling as assembling
from . import calculus as calculus
from . import choosing as choosing
from . import comparing as comparing
from . import creation as creation
from . import einsum as einsum
from . import float_parts as float_parts
from . import histograms as histograms
from . import ignoring_nan as ignoring_nan
from . import joining as joining
from . import left_to_numpy as left_to_numpy
from . import linalg as linalg
from . import matrices as matrices
from . import methods as methods
from . import padding as padding
from . import polynomials as polynomials
from . import products as products
from . import quantiles as quantiles
from . import reductions as reductions
from . import scans as scans
from . import selection as selection
from . import sorting as sorting
from . import statistics as statistics
from . import types as types
from . import ufunc_methods as ufunc_methods
from . import views as views
