# frozen_string_literal: true

require "rspec/expectations"
require_relative "../gpuarr"
require_relative "rspec/comparison"

module Gpuarr
  # RSpec matchers for arrays, which <tt>require "gpuarr/rspec"</tt> adds to every example. Shapes must be the same,
  # and NaN matches NaN. A failure shows the shapes and the first elements that differ.
  module Matchers
    # Passes if the class, the shape and every element are the same.
    # @param expected [NArray, Array] nested Arrays match any class; their Floats are rounded to a float class
    # @return [Object] the matcher
    def eq_array(expected) = Equality.new(expected)

    # Passes if the shape is the same, and <tt>(actual - expected).abs <= atol + rtol * expected.abs</tt> everywhere.
    # The classes may differ.
    # @param expected [NArray, Array]
    # @param rtol [Numeric, nil] by default, half the digits of the less precise class; or 0, if +atol+ is given
    # @param atol [Numeric, nil] 0 by default
    # @return [Object] the matcher
    def be_close_to_array(expected, rtol: nil, atol: nil) = Closeness.new(expected, rtol, atol)
  end
end

module RSpec
  module Matchers
    include Gpuarr::Matchers
  end
end
