# frozen_string_literal: true

module Gpuarr
  # Gems choose their algorithms by whether Numo::Linalg is defined, so it is not until it is required or used.
  # @api private
  module NumoLinalg
    LINALG = Gpuarr.__send__(:remove_const, :Linalg)

    # Defines the constant, which is one step and so cannot be interrupted half done.
    def self.define
      Gpuarr.const_defined?(:Linalg, false) ? fill(Gpuarr.const_get(:Linalg)) : Gpuarr.const_set(:Linalg, LINALG)
      LINALG
    end

    # A gem may have opened a module of that name meanwhile, as its version file does.
    def self.fill(linalg)
      return if linalg <= LINALG

      linalg.include(LINALG)
      (LINALG.singleton_methods - linalg.singleton_methods).each do |name|
        linalg.define_singleton_method(name, &LINALG.method(name))
      end
    end
    private_class_method :fill
  end
  private_constant :NumoLinalg

  def self.const_missing(name) = name == :Linalg ? NumoLinalg.define : super
end
