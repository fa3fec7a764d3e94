# frozen_string_literal: true

module Gpuarr
  # The version of the gem.
  VERSION = "0.1.0"
end
