# frozen_string_literal: true

# Inputs for the linear algebra specs, and comparisons. Both are computed on the CPU, in double precision, so that only
# the method under test runs on the device under test.
module Matrices
  TYPES = [Gpuarr::DFloat, Gpuarr::SFloat, Gpuarr::DComplex, Gpuarr::SComplex].freeze

  def la = Gpuarr::Linalg

  def on_cpu(&) = Gpuarr.with_device(:cpu) { yield.tap { _1.evaluate if _1.is_a?(Gpuarr::NArray) } }

  def random(type, *shape)
    @generator ||= Random.new(6)
    parts = type.name.end_with?("Complex") ? 2 : 1
    values = Array.new(shape.reduce(parts, :*)) { @generator.rand - 0.5 }.pack("d*")
    on_cpu { type.cast((parts == 2 ? Gpuarr::DComplex : Gpuarr::DFloat).from_binary(values, shape)) }
  end

  # A value from a fixture.
  def recorded(value, real = Gpuarr::DFloat, complex = Gpuarr::DComplex)
    case value
    when Hash then on_cpu { complex.cast(real.cast(value["re"]) + complex.cast(value["im"]).im) }
    when Array then on_cpu { real.cast(value) }
    else value
    end
  end

  def adjoint(a) = on_cpu { Gpuarr::DComplex.cast(a).swapaxes(-1, -2).conj }

  def product(*factors) = on_cpu { factors.map { Gpuarr::DComplex.cast(_1) }.reduce(:dot) }

  def scaled_columns(a, values) = on_cpu { Gpuarr::DComplex.cast(a) * values.expand_dims(-2) }

  def identity(*batch, side) = on_cpu { Gpuarr::DFloat.new(*batch, side, side).eye }

  def typed(type, a) = on_cpu { type.cast(type.name.end_with?("Complex") ? a : a.real) }

  def definite(type, *batch, side)
    a = random(type, *batch, side, side)
    typed(type, on_cpu { product(a, adjoint(a)) + identity(side) })
  end

  def expect_close(actual, expected, type, slack: 500)
    actual, expected = [actual, expected].map { |value| on_cpu { Gpuarr::DComplex.cast(value) } }
    expect(actual.shape).to eq(expected.shape)
    error = on_cpu { (actual - expected).abs.max(nan: true) }
    expect(error).to be <= slack * type::EPSILON * on_cpu { expected.abs.max }
  end

  def expect_orthonormal(q, type) = expect_close(product(adjoint(q), q), identity(*q.shape[0..-3], q.shape.last), type)
end
