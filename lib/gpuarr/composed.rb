# frozen_string_literal: true

require_relative "composed/axes"
require_relative "composed/conversion"
require_relative "composed/editing"
require_relative "composed/foreign"
require_relative "composed/joining"
require_relative "composed/marshalling"
require_relative "composed/products"
require_relative "composed/repetition"
require_relative "composed/splitting"
require_relative "composed/statistics"
require_relative "composed/text"
require_relative "composed/triangles"
