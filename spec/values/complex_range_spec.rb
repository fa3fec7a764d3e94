# frozen_string_literal: true

require_relative "../support/both_sizes"

module Gpuarr
  RSpec.describe "Complex numbers at the ends of the range" do
    extend BothSizes

    # A function, the parts of its argument, and those of its result as mpmath gives them.
    double_cases = lambda do |huge, tiny|
      [
        [:sqrt, huge, huge, 1.377953782565549e154, 5.707671450619572e153],
        [:sqrt, tiny, tiny, 2.4421097261308304e-162, 1.0115549693666347e-162],
        [:cbrt, huge, huge, 5.85270518721381e102, 1.5682276284513833e102],
        [:cbrt, tiny, tiny, 1.846617709968535e-108, 4.947997241150781e-109],
        [:log, huge, huge, 709.9957550910394, 0.7853981633974483],
        [:log, tiny, tiny, -744.0934983311013, 0.7853981633974483],
        [:log10, huge, huge, 308.34723861077106, 0.34109408846046035],
        [:asin, huge, huge, 0.7853981633974483, 710.6889022715994],
        [:acos, huge, huge, 0.7853981633974483, -710.6889022715994],
        [:asinh, huge, huge, 710.6889022715994, 0.7853981633974483],
        [:acosh, huge, huge, 710.6889022715994, 0.7853981633974483],
        [:atanh, huge, huge, 3.17867694072457e-309, 1.5707963267948966],
        [:atanh, 1, tiny, 372.5666095509706, 0.7853981633974483],
        [:exp, 710, 0.75, 1.6345891035228982e308, 1.522777422305087e308],
        [:exp2, 1024.25, 1.125, 1.5201267404105004e308, 1.5031731507790828e308],
        [:exp10, 308.375, 0.34375, 1.6665286410751154e308, 1.6870375041414522e308],
        [:sinh, -710.625, 0.75, -1.5269072423597076e308, 1.4224613816452694e308],
        [:cosh, 710.625, 0.75, 1.5269072423597076e308, 1.4224613816452694e308],
        [:sin, 0.75, 710.625, 1.4224613816452694e308, 1.5269072423597076e308]
      ]
    end
    single_cases = lambda do |huge, tiny|
      [
        [:sqrt, huge, huge, 1.89581779e19, 7.8527344e18],
        [:sqrt, tiny, tiny, 4.11280546e-23, 1.7035798e-23],
        [:cbrt, huge, huge, 7_239_878_480_000.0, 1_939_919_590_000.0],
        [:cbrt, tiny, tiny, 1.21327428e-15, 3.25095865e-16],
        [:log, huge, huge, 88.9358813, 0.785398163],
        [:log, tiny, tiny, -102.932356, 0.785398163],
        [:log10, huge, huge, 38.6243625, 0.341094088],
        [:asin, huge, huge, 0.785398163, 89.6290285],
        [:acos, huge, huge, 0.785398163, -89.6290285],
        [:asinh, huge, huge, 89.6290285, 0.785398163],
        [:acosh, huge, huge, 89.6290285, 0.785398163],
        [:atanh, huge, huge, 1.67927764e-39, 1.57079633],
        [:atanh, 1, tiny, 51.9860385, 0.785398163],
        [:exp, 88.875, 0.75, 2.89900208e38, 2.70070008e38],
        [:exp2, 128.25, 1.125, 2.87742282e38, 2.84533165e38],
        [:exp10, 38.625, 0.34375, 2.96355357e38, 3.00002406e38],
        [:sinh, -89.5, 0.75, -2.70802446e38, 2.522786e38],
        [:cosh, 89.5, 0.75, 2.70802446e38, 2.522786e38],
        [:sin, 0.75, 89.5, 2.522786e38, 2.70802446e38]
      ]
    end

    { DComplex => [1.75 * 2.0**1023, 2.0**-1074, double_cases],
      SComplex => [1.75 * 2.0**127, 2.0**-149, single_cases] }.each do |type, (huge, tiny, functions)|
      at_both_sizes "give the functions of #{type}" do |repeats|
        functions[huge, tiny].each do |name, re, im, *wanted|
          found = NMath.public_send(name, type.new(repeats).fill(Complex(re, im)))[-1].rect
          tolerance = wanted.map(&:abs).max * (16 * type::EPSILON)
          expect(found).to match(wanted.map { be_within(tolerance).of(_1) }), "#{name}(#{re}, #{im}) is #{found}"
        end
      end

      at_both_sizes "divide in #{type}" do |repeats|
        small = 2.0**-60
        cases = [[Complex(huge, huge), Complex(huge, huge), 1], [Complex(huge, huge), Complex(1, 1), huge],
                 [Complex(huge, 0), Complex(huge, -huge), Complex(0.5, 0.5)], [Complex(tiny, huge), 1i, huge],
                 [Complex(3 * tiny, 4 * tiny), Complex(2 * tiny, tiny), Complex(2, 1)], [tiny, 1, tiny],
                 [Complex(3 * tiny, tiny), Complex(2 * small, small), Complex(1.4, -0.2) * (tiny / small)]]
        dividends, divisors, quotients = (cases * repeats).transpose.map { type.cast(_1) }
        expect(((dividends / divisors - quotients).abs <= quotients.abs * (2 * type::EPSILON)).to_a.uniq).to eq [1]
      end

      at_both_sizes "overflow along the real axis alone in #{type}" do |repeats|
        found = %i[exp sinh cosh].map { NMath.public_send(_1, type.new(repeats).fill(2000))[0] }
        expect(found).to all eq Complex(Float::INFINITY, 0)
      end
    end
  end
end
