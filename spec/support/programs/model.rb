# frozen_string_literal: true

# A slow, plain and eager array library with the part of Numo's API that random programs use.
# It shares nothing with the engine, and is exact to the bit.
module Model
  # The result is not fixed by Numo or by gpuarr's promises, so no program may ask for it.
  class Unspecified < StandardError; end

  # A right library raises here.
  class Refused < StandardError; end
end

require_relative "model/array"
require_relative "model/views"
require_relative "model/elementwise"
require_relative "model/reductions"
require_relative "model/estimate"
require_relative "model/dtypes"
