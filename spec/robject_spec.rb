# frozen_string_literal: true

module Gpuarr
  RSpec.describe RObject do
    let(:grid) { RObject[%i[a b c], %i[d e f]] }

    it "writes through views of views" do
      grid.transpose[[2, 0], true].reverse(1)[0, true] = %w[x y]
      grid[grid.eq(:e)] = nil
      expect(grid.to_a).to eq([[:a, :b, "y"], [:d, nil, "x"]])
    end

    it "fits an Array to its shape as the numeric classes do" do
      [[3, 1], [2, 3], [3, 2], [1, 2], [2, 1, 3]].product([[7], [7, 8, 9], [[7], [8]]]) do |shape, list|
        expect(RObject.new(shape).store(list).to_a).to eq(Int32.new(shape).store(list).to_a)
      end
      expect(RObject.new(3, 1).store(%i[a b c]).to_a).to eq([[:a], [:b], [:c]])
    end

    it "assigns to the whole array when there is no subscript" do
      expect([grid.public_send(:[]=, :z), grid.to_a.flatten.uniq]).to eq([:z, [:z]])
    end

    it "counts through ranges of Floats and Rationals" do
      expect(RObject[0.5..2, 1.0...3.0, 1r..2r].to_a).to eql([0.5, 1.5, 1.0, 2.0, 1.0, 2.0])
    end

    it "yields an object and its index as one Array" do
      expect(grid.map_with_index(&:join).to_a).to eq([%w[a00 b01 c02], %w[d10 e11 f12]])
      expect { |block| RObject[:a].each_with_index(&block) }.to yield_with_args([:a, 0])
    end

    it "gives an array flagged inplace the quotient of divmod, and not the result of poly" do
      numbers = RObject[7, 9]
      expect([numbers.inplace.poly(0, 2).to_a, numbers.to_a]).to eq([[14, 18], [7, 9]])
      expect([numbers.inplace.divmod(2).last.to_a, numbers.to_a]).to eq([[1, 1], [3, 4]])
    end

    it "gives an object for the poly of an array with no axes" do
      expect(RObject.cast(7).poly(1, 2)).to be 15
    end

    it "reads an overlapping source before it writes" do
      grid.store(grid.reverse)
      expect(grid.to_a).to eq([%i[f e d], %i[c b a]])
    end

    it "copies in dup, clone and reshape, and under a matrix of indices" do
      [grid.dup, grid.clone, grid.reshape(3, 2), grid[1, true].dup, grid[Int32[[0], [1]]]].each { |copy| copy.fill(0) }
      expect(grid.to_a).to eq([%i[a b c], %i[d e f]])
    end

    it "keeps Arrays, Hashes and Ranges whole as elements" do
      array = RObject.new(3).fill([1, 2])
      array[1] = { a: 1 }
      array[2] = 1..2
      expect(array.reverse.map(&:itself).tile(1).to_a).to eq([1..2, { a: 1 }, [1, 2]])
    end

    it "keeps its objects alive through a view alone" do
      view = RObject.cast(Array.new(50) { |i| "object #{i}" })[(0..) % 7]
      GC.start
      expect(view[-1]).to eq("object 49")
    end

    it "refuses writes once frozen, through older and newer views" do
      older = grid[0, true]
      grid.freeze
      [grid, older, grid.transpose, grid.clone].each do |array|
        expect { array[0] = 1 }.to raise_error(RuntimeError, /frozen Gpuarr::RObject/)
      end
      expect { RObject.new(2).freeze.allocate }.to raise_error(RuntimeError, /frozen/)
      expect(grid.dup.fill(1).sum).to eq(6)
    end

    it "cannot be read before it is filled, or after it is freed" do
      expect { RObject.new(2).to_a }.to raise_error(RuntimeError, /not been filled/)
      row = grid[0, true]
      grid.free
      expect { row[0] }.to raise_error(RuntimeError, /not been filled/)
      expect(row.fill(1).to_a).to eq([1, 1, 1])
    end

    it "keeps its objects when a view is freed" do
      row = grid[0, true]
      expect(row.free).to be(row)
      expect(grid.to_a).to eq([%i[a b c], %i[d e f]])
    end

    it "takes the optional arguments of the numeric classes" do
      expect(RObject[1, 2].cumsum(keepdims: true).to_a).to eq([1, 3])
      expect(RObject.new(2).logseq(0, 1, nil).to_a).to eq([1, 10])
    end

    it "writes into an inplace operand, unless an element raises" do
      array = RObject[1, 2]
      10 - array.inplace
      expect { array.inplace / RObject[1, 0] }.to raise_error(ZeroDivisionError)
      expect(array.to_a).to eq([9, 8])
    end

    it "mixes with numeric arrays on either side" do
      expect(Int32[[1], [2]] * RObject[1/2r, 2**64]).to be_a(RObject).and eq(RObject[[1/2r, 2**64], [1, 2**65]])
      expect((Int32[1, 2] > RObject[3/2r]).to_a).to eq([0, 1])
      expect(Int32[[1, 2]].dot(RObject[1/2r, 1/3r]).to_a).to eq([7/6r])
      expect(DFloat.zeros(2, 2).store(RObject[1/4r]).to_a).to eq([[0.25, 0.25]] * 2)
      expect(Int32[5, 6, 7][RObject[2, 0]].to_a).to eq([7, 5])
      expect(NArray.concatenate([Int32[1], RObject[:a]]).to_a).to eq([1, :a])
    end

    it "refuses to cast what is not a number" do
      expect { DFloat.cast(grid) }.to raise_error(TypeError)
      expect { DFloat.cast(RObject.new(1).fill([1])) }.to raise_error(TypeError, /Array/)
    end

    it "reduces over several axes, and over marked ones, as numeric arrays do" do
      numbers = Int32.new(2, 3, 4).seq * 7 % 11
      objects = RObject.cast(numbers)
      %i[sum max min_index argmax ptp cumsum].product([0, 1, [0, 2], [1, 2]]) do |name, axis|
        expect(objects.public_send(name, axis:).to_a).to eq(numbers.public_send(name, axis:).to_a), "#{name} #{axis}"
      end
      expect(objects[true, :sum, true].sum(keepdims: true).to_a).to eq(numbers.sum(axis: 1, keepdims: true).to_a)
    end

    it "treats NaN as the float classes do" do
      array = RObject[Float::NAN, 1.0, Float::NAN, 3.0]
      expect([array.max, array.argmin, array.sum(nan: true), array.mean(nan: true)]).to eq([3.0, 1, 4.0, 2.0])
      expect([array.max(nan: true), array.sum]).to all(be_nan)
    end

    it "raises to a whole power exactly" do
      expect((RObject[7, -2, 1/2r]**29).to_a).to eq([7**29, -(2**29), 1r / (2**29)])
    end

    it "keeps an empty shape" do
      expect((RObject.zeros(2, 0) + 1).shape).to eq([2, 0])
      expect { RObject[].sum }.to raise_error(NArray::ShapeError)
    end

    it "refuses an Array that contains itself" do
      loop = []
      loop << loop << loop
      expect { RObject.cast(loop) }.to raise_error(/contains itself/)
    end

    it "has no binary form" do
      expect(grid).not_to respond_to(:to_binary, :store_binary)
      expect(RObject).not_to respond_to(:from_binary)
    end
  end
end
