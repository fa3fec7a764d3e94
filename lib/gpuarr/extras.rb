# frozen_string_literal: true

require_relative "extras/functions"
require_relative "extras/methods"

module Gpuarr
  # What NumPy has and Numo lacks. Many programs have filled those gaps themselves, so the public names come from
  # modules that any other definition overrides, and the code behind them never calls those names.
  module Extras
    {
      Operands: "operands", Bins: "bins", Contraction: "contraction", Convolution: "convolution", Formulas: "formulas",
      Padding: "padding", Picking: "picking", Searching: "searching", Shaping: "shaping",
      Subscripts: "subscripts", Unique: "unique"
    }.each { |name, file| autoload name, File.expand_path("extras/#{file}", __dir__) }
  end
  private_constant :Extras

  autoload :RandomGenerator, File.expand_path("random_generator", __dir__)
  extend Extras::Functions
  NArray.include(Extras::Methods)

  # A record's field may be called +roll+ or +pad+, and is read through +method_missing+.
  Struct.undef_method(*Extras::Methods.instance_methods)
end
