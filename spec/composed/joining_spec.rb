# frozen_string_literal: true

module Gpuarr
  RSpec.describe "joining, splitting and editing" do
    let(:matrix) { Int32[[1, 2, 3], [4, 5, 6]] }

    it "names both shapes when parts do not fit" do
      expect { matrix.concatenate(matrix.transpose) }.to raise_error(NArray::ShapeError, /\[2, 3\] and \[3, 2\]/)
      expect { Int32[1].concatenate(Int32[[2]]) }.to raise_error(NArray::ShapeError)
    end

    it "joins empty parts, and keeps an empty shape" do
      expect(NArray.vstack([Int32.zeros(0, 3), matrix, Int32.zeros(0, 3)])).to eq(matrix)
      expect(NArray.hstack([Int32.zeros(0, 3), Int32.zeros(0, 2)]).shape).to eq([0, 5])
      expect(Int32[].append([]).shape).to eq([0])
    end

    it "does not alias its parts" do
      joined = matrix.concatenate
      joined[0] = 9
      expect(matrix[0]).to eq(1)
    end

    it "splits into empty pieces only at the positions given" do
      expect { Int32[1, 2].split(3) }.to raise_error(RangeError, /length 2 into 3/)
      expect(matrix.hsplit([0, -1, 9]).map(&:shape)).to eq([[2, 0], [2, 2], [2, 1], [2, 0]])
    end

    it "inserts from the end as Array#insert does" do
      (-4..3).each { |at| expect(Int32[1, 2, 3].insert(at, [8, 9]).to_a).to eq([1, 2, 3].insert(at, 8, 9)) }
      expect(Int32[1, 2, 3].insert([-1, 0], [8, 9]).to_a).to eq([9, 1, 2, 3, 8])
    end

    it "keeps the order of values inserted at one position, and leaves the positions alone" do
      positions = Int64[2, 0, 2].inplace
      expect(Int32[1, 2, 3].insert(positions, [7, 8, 9]).to_a).to eq([8, 1, 2, 7, 9, 3])
      expect(positions.to_a).to eq([2, 0, 2])
    end

    it "inserts a list of slices at an Integer" do
      expect(matrix.insert(1, [[7, 8], [9, 0]], axis: 1).to_a).to eq([[1, 7, 9, 2, 3], [4, 8, 0, 5, 6]])
    end

    it "refuses to insert outside the axis" do
      expect { matrix.insert(3, 0, axis: 0) }.to raise_error(IndexError, /at 3 in an axis of length 2/)
      expect { matrix.insert([0, -4], 0, axis: 0) }.to raise_error(IndexError, /at -4/)
    end

    it "deletes nothing, or everything" do
      expect(matrix.delete([], 1)).to eq(matrix)
      expect(matrix.delete(0..1, 0).shape).to eq([0, 3])
    end

    it "repeats by counts with zeros anywhere" do
      [0, 1, 3].repeated_permutation(3) do |counts|
        expect(Int8[5, 6, 7].repeat(counts).to_a).to eq([5, 6, 7].zip(counts).flat_map { |x, count| [x] * count })
      end
      expect(Int8[5, 6].repeat(UInt8[200, 200]).size).to eq(400)
    end

    it "refuses a range that no array could hold, without walking it" do
      [1.., 1.step, 0..(2**62)].each do |range|
        [-> { NArray.vstack(range) }, -> { matrix.outer(range) }, -> { matrix.repeat(range) },
         -> { RObject.cast(range) }, -> { RObject[range] }].each do |call|
          expect(&call).to raise_error(be_a(RangeError).or(be_a(ArgumentError)))
        end
      end
    end

    it "refuses bad counts" do
      [0, 1.5, [1, -1], [1, 0.5], [1], [1, 2r]].each do |counts|
        expect { Int8[5, 6].repeat(counts) }.to raise_error(ArgumentError, /count/)
      end
    end

    {
      tile: [2, 3], repeat: [3], delete: [[0, 5], 0], insert: [[1, 4], 7], append: [[1]], diff: [2], triu: [],
      tril: [1], diag: [], trace: [], kron: [[[1, 2]]], outer: [[1, 2]], cov: [], percentile: [30], rot90: []
    }.each do |name, arguments|
      it "does not launch once per row in #{name}", fusion: :always do
        few, many = [100, 1000].map do |rows|
          table = DFloat.new(rows, 8).rand.evaluate
          stats_of { NArray.cast(table.public_send(name, *arguments)).evaluate }[:launches]
        end
        # The engine may stage an operand at one size and not at another.
        expect(many).to be <= few + 2
      end
    end
  end
end
