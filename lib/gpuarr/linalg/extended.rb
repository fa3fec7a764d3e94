# frozen_string_literal: true

# Matrix functions, reductions by similarity, banded matrices, +ldl+ and +polar+. Few programs need them, and they would
# add a fifth to the time that <tt>require "gpuarr"</tt> takes.

require_relative "../../gpuarr"
require_relative "polar"
require_relative "ldl"
require_relative "similarity/balancing"
require_relative "similarity/hessenberg"
require_relative "similarity/pencil"
require_relative "similarity/schur_form"
require_relative "similarity/schur"
require_relative "functions/exponential"
require_relative "functions/by_schur"
require_relative "banded/band"
require_relative "banded/solving"
require_relative "banded/tridiagonal"
require_relative "banded/eigenvalues"
