# frozen_string_literal: true

require_relative "../support/both_sizes"

module Gpuarr
  RSpec.describe "Results that fit their class, where a step on the way does not" do
    extend BothSizes

    inf = Float::INFINITY

    describe "mean" do
      at_both_sizes "holds near the largest float" do |repeats|
        [DFloat, SFloat, BFloat].product([1, -1]) do |type, sign|
          array = type.new(3, 2 + repeats).fill(type::MAX * sign)
          means = [array.mean, *array.mean(axis: 0).minmax, *array.mean(axis: 1).minmax, array[array.ne(0)].mean]
          expect(means).to all be_within(type::MAX * 1e-5).of(type::MAX * sign)
        end
        expect(SFloat.cast([2.0**127, Float::NAN, 2.0**127] * repeats).mean(nan: true)).to eq 2.0**127
        expect(DFloat.cast(([2.0**1023] * 70 + [-2.0**1023] * 70) * repeats).mean).to eq 0
      end

      at_both_sizes "keeps every digit of the smallest" do |repeats|
        { DFloat => 2.0**-1074, SFloat => 2.0**-149 }.each do |type, tiny|
          table = type.cast([[3 * tiny, type::MAX / 2]] * (2 + repeats))
          expect([table[true, 0].mean, table.mean(axis: 0)[0]]).to eq [3 * tiny] * 2
        end
        expect(DComplex.new(1 + repeats).fill(Complex(2.0**1023, 2.0**-1074)).mean).to eq Complex(2.0**1023, 2.0**-1074)
      end

      at_both_sizes "is infinite, or NaN, where an element is" do |repeats|
        table = DFloat.cast([[1, inf, inf], [1, 1, -inf]] * repeats)
        expect(table.mean(axis: 0).to_a).to match [1, inf, be_nan]
        expect(table.mean).to be_nan
      end
    end

    describe "cov" do
      at_both_sizes "of half floats neither overflows nor vanishes" do |repeats|
        [HFloat, BFloat].product([400, 2.0**-6]) do |type, top|
          table = type.cast([[0, top] * (2 * repeats), [top, 0] * (2 * repeats)])
          variance = type[top * top / 4.0][0]
          expect(table.cov(ddof: 0)).to be_instance_of(type).and eq [[variance, -variance], [-variance, variance]]
          heavy = type.new(4 * repeats).fill(2**15)
          expect(table[0, true].cov(ddof: 0, aweights: heavy)).to be_within(0.01).percent_of(top * top / 4.0)
        end
      end

      at_both_sizes "does not depend on the mean" do |repeats|
        { SFloat => 16_000_000, DFloat => 2**53 - 10 }.each do |type, base|
          values = type.cast([base, base + 1, base + 1] * (4 * repeats))
          expect(values.cov(ddof: 0)).to be_within(1e-4).of(2 / 9.0)
          expect(values.cov(ddof: 0, fweights: [2, 1, 1] * (4 * repeats))).to be_within(1e-4).of(0.25)
        end
      end
    end

    at_both_sizes "einsum rounds half floats once" do |repeats|
      large = HFloat.new(4 * repeats).fill(256)
      small = HFloat.new(4 * repeats).fill(2.0**-14)
      expect(Gpuarr.einsum("i,i,i", large, large, small)).to eq 16 * repeats
      expect(Gpuarr.einsum("i,i", large, large * HFloat.cast([1, -1] * (2 * repeats)))).to eq 0
      expect(Gpuarr.einsum("i,j->j", large * 128, small[0..1] * 4).to_a).to eq [32 * repeats] * 2
      wide = HFloat.new(2, 4 * repeats).fill(256)
      expect(Gpuarr.einsum("ij,kj,kl->il", wide, wide, HFloat.new(2, 9).fill(2.0**-14)))
        .to be_instance_of(HFloat).and eq HFloat.new(2, 9).fill(32 * repeats)
    end

    at_both_sizes "percentile passes infinities and wide gaps" do |repeats|
      values = DFloat.cast([1, 2, inf, inf] * repeats)
      expect([values.percentile(90), (-values).percentile(10), values.percentile(50)]).to eq [inf, -inf, inf]
      [[DFloat, 2.0**1023], [SFloat, 2.0**127], [HFloat, 40_000]].product([[], [Float::NAN]]) do |(type, far), nan|
        lanes = type.cast([[-far, far], [-inf, 1], [inf, inf], [1, 2]].map { _1 * repeats + nan })
        expect(lanes.percentile(50, axis: 1)).to be_instance_of(type).and eq [0, -inf, inf, 1.5]
        expect(lanes[0, true].percentile(50)).to eq 0
      end
      expect(DFloat.cast([[inf, Float::NAN] * repeats]).percentile(0, axis: 1).to_a).to eq [inf]
    end

    at_both_sizes "logsumexp keeps the terms beside a dominant one" do |repeats|
      rest = [-inf] * (repeats - 1)
      { DFloat => -45, SFloat => -17 }.each do |type, small|
        expect(type.cast([0, small, *rest]).logsumexp).to be_within(1e-3).percent_of(::Math.exp(small))
        table = type.cast([[small, 0], [0, 0], [inf, inf], [-inf, -inf], [inf, Float::NAN]].map { _1 + rest })
        expect(table.logsumexp(axis: 1).to_a).to match [be_within(1e-3).percent_of(::Math.exp(small)),
                                                        be_within(1e-6).of(::Math.log(2)), inf, -inf, be_nan]
      end
    end

    it "does not find the largest float nearly equal to half of it" do
      expect(DFloat[Float::MAX].nearly_eq([Float::MAX / 2, Float::MAX.prev_float]).to_a).to eq [0, 1]
    end

    describe "casts to half floats" do
      { HFloat => [11, -24, 15], BFloat => [8, -133, 127] }.each do |type, (digits, lowest, highest)|
        # Each tie lies between an even and an odd neighbour, and is approached from both sides.
        ties = [[2**(digits - 1), 1 - digits], [2**(digits - 1) + 1, 3], [0, lowest], [1, lowest], [6, lowest],
                [2**digits - 1, highest + 1 - digits]]
        cases = ties.flat_map do |units, exponent|
          below, tie, above = [0, 0.5, 1].map { ::Math.ldexp(units + _1, exponent) }
          above = inf if above > type::MAX
          [[tie.prev_float, below], [tie, units.even? ? below : above], [tie.next_float, above]]
        end
        given, wanted = (cases + cases.map { _1.map(&:-@) } + [[1e300, inf], [-inf, -inf], [1e-300, 0]]).transpose

        at_both_sizes "round a double once to #{type}" do |repeats|
          numbers = given * repeats.clamp(1, 50)
          doubles = DFloat.cast(numbers)
          results = [type.cast(doubles), type.cast(numbers), type.new(numbers.size).store(doubles)]
          expect(results.map(&:to_a)).to all eq wanted * repeats.clamp(1, 50)
          expect(given.map { type.new(repeats).fill(_1)[0] }).to eq wanted
          expect(type.cast(DFloat.new(repeats).fill(Float::NAN))[0]).to be_nan
        end
      end

      at_both_sizes "round an integer once" do |repeats|
        { Int32 => [30], UInt32 => [31], Int64 => [30, 53, 62], UInt64 => [52, 63] }.each do |type, exponents|
          exponents.product([1, -1].first(type::MIN.zero? ? 1 : 2)) do |exponent, sign|
            low = 2**exponent
            unit = low >> 7
            given = [low + unit / 2, low + unit / 2 + 1, low + 3 * unit / 2 - 1, 3].map { _1 * sign } * repeats
            wanted = [low, low + unit, low + unit, 3].map { _1 * sign } * repeats
            expect([BFloat.cast(type.cast(given)).to_a, BFloat.cast(given).to_a]).to all eq wanted
          end
        end
        expect(BFloat[2**100 + 2**92 + 1].to_a).to eq [2**100 + 2**93]
      end
    end
  end
end
